select status, coalesce(stop, '{}'), extract(epoch from next_in)::float8, taken_over, epoch
from slotwise.heartbeat($1, $2);
