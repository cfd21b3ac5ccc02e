select json_build_array(queue, amounts) from slotwise._guarantees()
