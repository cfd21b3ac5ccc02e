select slots, hand_back, date_part('epoch', next_in)
from slotwise.adjust_prefetch($1, make_interval(secs => $2), $3, make_interval(secs => $4), make_interval(secs => $5));
