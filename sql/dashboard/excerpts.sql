-- As much of a job as a page has room for.

-- The start of a value as text. Postgres can print only all of one, so a large one has no `start`, and is not even read.
create or replace function slotwise._excerpt(value jsonb, characters int) returns json
language plpgsql stable strict as $$
declare
    whole constant text := case
        when pg_column_size(value) <= characters * case when pg_column_compression(value) is null then 128 else 4 end
        then value::text end;
    start constant text := slotwise._left(whole, characters);
begin
    return json_build_object('start', start, 'is_whole', start = whole is true);
end $$;

-- The rows of a list of jobs, in the order given. A job that retention has removed has none.
create or replace function slotwise._job_rows(job_ids bigint[]) returns json
language sql stable as $$
    select coalesce(json_agg(job order by listed.place), '[]')
    from unnest(job_ids) with ordinality as listed (id, place), lateral (
        select j.id, j.state, j.kind, j.queue, j.worker, j.gang, j.attempt, j.created_at, j.finished_at,
            slotwise._cause(j.error) as cause, case when j.state = 'running' then slotwise._left(j.progress::text, 200) end as progress
        from slotwise.jobs j where j.id = listed.id offset 0
    ) job
$$;
