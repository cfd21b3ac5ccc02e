select slotwise._load_settings()
