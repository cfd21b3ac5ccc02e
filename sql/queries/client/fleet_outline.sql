select name, pool, to_json(status) as status, slots, held_slots, gpus, has_devices from slotwise._fleet_outline()
