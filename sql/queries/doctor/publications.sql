-- Publications that take in the schema's tables, or would.
with published as (
    select p.pubname, (p.pubupdate or p.pubdelete) and bool_or(c.relreplident = 'n' or c.relreplident = 'd' and not exists (
        select from pg_index i where i.indrelid = c.oid and i.indisprimary)) as refuses_writes
    from pg_publication p
        left join pg_publication_tables t on t.pubname = p.pubname and t.schemaname = 'slotwise'
        left join pg_namespace n on n.nspname = t.schemaname
        left join pg_class c on (c.relnamespace, c.relname) = (n.oid, t.tablename)
    where p.puballtables or t.tablename is not null
    group by p.pubname, p.pubupdate, p.pubdelete
)
select 'publications' as name, case when refuses_writes then 'fault' else 'advice' end as status,
    format('publication %I ', pubname) || case
        when refuses_writes then
            'has slotwise tables with no replica identity, in which Postgres refuses to update or delete; run: slotwise migrate'
        else 'takes in slotwise tables; that works, but its subscribers get several changes for each job, payloads included, '
            'so leave the schema out unless they need it'
    end as detail
from published
union all
select 'publications', 'ok', 'none takes in slotwise tables' where not exists (select from published)
