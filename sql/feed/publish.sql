-- Tells schedulers and workers what changed.
--
-- Advisory locks have two keys. The first spells a word:
--   (slot, 0)   a migration                  (slop, pool)  a round, or a change that must not overtake one
--   (slot, 1)   a sleeping scheduler         (slos, name)  a sweep
--   (slot, 2)   the numbers of assignments   (slow, pool)  the count of a pool's workers
--   (slog, job) the chunks of a gang's log   (slob, hash)  a batch that gets a waiter, against retention

-- NOTIFY serialises commits, so it is sent only while a scheduler sleeps, holding this lock. Otherwise the caller
-- keeps the lock until it commits, and schedulers poll.
create or replace function slotwise._wake_schedulers() returns void
language plpgsql as $$
begin
    if not pg_try_advisory_xact_lock_shared(x'736c6f74'::int, 1) then
        perform pg_notify('slotwise', '');
    end if;
end $$;

create or replace function slotwise._wake_worker(worker uuid, about text) returns void
language sql as $$
    select pg_notify('slotwise_' || worker::text, about)
$$;

create or replace function slotwise._publish(
    topic slotwise.topic, subject uuid = null, number bigint = null, pool text = null, name text = null,
    ids bigint[] = null
) returns void
language plpgsql as $$
begin
    insert into slotwise.event (topic, subject, number, pool, name, ids) values (topic, subject, number, pool, name, ids);
    perform slotwise._wake_schedulers();
end $$;

-- Does for many classes what an event with one as its subject does. A row holds as many as stay in its page, since a row
-- for each would be a good part of the cost of a job that has a class of its own.
create or replace function slotwise._publish_classes(classes uuid[], first_jobs bigint[]) returns void
language plpgsql as $$
begin
    insert into slotwise.event (topic, name, ids)
    select 'class', array_to_string(classes[n : n + 39], ' '), first_jobs[n : n + 39]
    from generate_series(1, cardinality(classes), 40) n;
end $$;

-- The same for queue items that came or went, each given with its class.
create or replace function slotwise._publish_items(classes uuid[], job_ids bigint[]) returns void
language plpgsql as $$
begin
    perform slotwise._publish_classes(array_agg(class), array_agg(first_job))
    from (
        select class, min(id) from (select unnest(classes), unnest(job_ids)) as item (class, id) group by class
    ) as changed (class, first_job);
end $$;

-- Every way that a job can finish ends here, for retention, its batch and its dependants.
create or replace function slotwise._publish_finished(
    queue text, state slotwise.final_state, job_ids bigint[], finished_at timestamptz
) returns void
language plpgsql as $$
begin
    insert into slotwise.finished_batch
    select queue, state = 'completed', finished_at, job_ids[first : first + 4999]
    from generate_series(1, cardinality(job_ids), 5000) first;
    if exists (select from slotwise.batch_member) then
        perform slotwise._count_ends(job_ids, state, finished_at);
    end if;

    perform slotwise._publish('finished', name => queue, ids => job_ids,
        number => case state when 'completed' then cardinality(job_ids) when 'failed' then 0 end);
end $$;
