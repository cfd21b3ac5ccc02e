select slotwise.set_prefetch($1, least($2, 2147483647)::int)
