select slotwise.put_daemon(
    $1, kind, payload => $2 -> 'payload', queue => queue, requires => requires, slots => slots, resources => resources,
    restart => $3
)
from jsonb_to_record($2) as job (kind text, queue text, requires text, slots int, resources jsonb)
