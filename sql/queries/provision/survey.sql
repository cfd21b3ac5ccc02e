select slotwise._survey_fleet($1, $2, $3);
