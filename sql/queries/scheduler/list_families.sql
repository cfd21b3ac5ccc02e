select class, first_job from slotwise._list_families($1)
