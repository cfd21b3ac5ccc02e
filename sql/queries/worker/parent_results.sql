select parent, coalesce(result, 'null')::text from slotwise.parent_results($1);
