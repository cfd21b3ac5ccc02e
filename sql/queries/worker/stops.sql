select assignment, reason from slotwise.stops($1);
