select to_json(found) from (select status, running from slotwise.workers where name = $1) as found
