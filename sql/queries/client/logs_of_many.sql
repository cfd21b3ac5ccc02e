-- Job by job, so the limit leaves each with the start of what is new, and the later ones unread.
select asked.id, to_json(found)
from unnest($1, $2) as asked (id, after), slotwise.logs(asked.id, asked.after, $3) as found
limit $3
