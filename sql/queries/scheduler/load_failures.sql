select queue, kind, outcome, attempts from slotwise._load_failures($1)
