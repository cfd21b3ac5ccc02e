select status, coalesce(stop, '{}'), extract(epoch from next_in)::float8
from slotwise.heartbeat($1, $2);
