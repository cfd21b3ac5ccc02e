-- Removes the homes of sticky keys that no job has needed for a day.

-- The position is [needed_at, pool, key], and also the last job read if the key has more than the step could read.
create or replace function slotwise._sweep_old_bindings(after jsonb, max_rows int, max_bytes int)
returns slotwise.sweep_work
language plpgsql set enable_sort = off as $$
declare
    -- Rounds refresh needed_at only hourly.
    cutoff constant timestamptz := statement_timestamp() - interval '25 hours';
    bindings cursor for
        select b.*,
            case when (b.pool, b.sticky_key) = (after ->> 1, after ->> 2) then (after ->> 3)::bigint else 0 end as after_job
        from slotwise.sticky_binding b
        where b.needed_at < cutoff and (b.needed_at, b.pool, b.sticky_key)
            >= (slotwise._time_in(after, 0), slotwise._name_in(after, 1), slotwise._name_in(after, 2))
        order by b.needed_at, b.pool, b.sticky_key;
    jobs record;
    locked tid;
    step slotwise.sweep_work := row(0, 0, 0, null);
begin
    for binding in bindings loop
        continue when binding.after_job is null;
        select count(*) as count, max(j.id) as last, max(j.needed_until) filter (where j.needed_until >= cutoff) as needed_until
        into jobs
        from (
            select j.id, case
                when coalesce((select q.pool from slotwise.queue q where q.name = j.queue), 'default') = binding.pool
                then coalesce(
                    (select h.finished_at from slotwise.history h where h.job_id = j.id and h.state is not null),
                    statement_timestamp())
            end as needed_until
            from slotwise.job j
            -- As a range, so that the index by id alone cannot serve the order.
            where (j.sticky_key, j.id) > (binding.sticky_key, binding.after_job) and j.sticky_key <= binding.sticky_key
            order by j.sticky_key, j.id limit max_rows - step.rows
        ) j;

        if jobs.needed_until is not null or step.rows + jobs.count < max_rows then
            select b.ctid into locked from slotwise.sticky_binding b
            where (b.pool, b.sticky_key) = (binding.pool, binding.sticky_key) and (b.needed_at < cutoff) is true
            for update skip locked;
            if found and jobs.needed_until is not null then
                update slotwise.sticky_binding b set needed_at = jobs.needed_until where b.ctid = locked;
            elsif found then
                delete from slotwise.sticky_binding b where b.ctid = locked;
                perform slotwise._publish('binding', pool => binding.pool, name => binding.sticky_key);
                step.changed := step.changed + 1;
            end if;
            jobs.last := null;
        end if;

        step.rows := step.rows + greatest(jobs.count, 1);
        if step.rows >= max_rows then
            step.resume_at := jsonb_build_array(binding.needed_at, binding.pool, binding.sticky_key, jobs.last);
            exit;
        end if;
    end loop;
    return step;
end $$;
