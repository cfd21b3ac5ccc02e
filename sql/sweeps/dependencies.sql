-- Tells children how their parents ended. The loop of rounds calls this, with the parents that the feed names, so
-- that a step of a chain waits for no sweep.

-- Applies the ends of these parents to `per_parent` of the children of each, and passes over those that are locked.
-- It looks at ten times as many at most, so a child behind more locked ones waits for their transaction.
create or replace function slotwise._settle_children(parents bigint[], per_parent int, out edges bigint, out cancelled bigint[])
language plpgsql as $$
declare
    child record;
    item slotwise.deferred_item;
    unblocked slotwise.deferred_item[] := '{}';
    doomed bigint[] := '{}';
    dooms text[] := '{}';
    waiters bigint[] := '{}';
    told tid[] := '{}';
begin
    for child in
        select edge.child as id, array_agg(edge.ctid) as edges, count(*) as parents,
            (select w.run_if from slotwise.waiter w where w.job_id = edge.child) as run_if,
            min(slotwise._describe_parent(h.job_id, h.state)) filter (where h.state <> 'completed') as doom
        from (
            select h.job_id, h.state from slotwise.history h where h.job_id = any (parents) and h.state is not null offset 0
        ) h, lateral (
            select d.ctid, d.child
            from (
                select d.ctid, d.xmin, d.child from slotwise.dependency d where d.parent = h.job_id and not d.settled
                limit 10 * per_parent
            ) seen, lateral (
                -- A row that a retry has written since is about the child's next run.
                select d.ctid, d.child from slotwise.dependency d where d.ctid = seen.ctid and d.xmin = seen.xmin
                for update skip locked
            ) d
            where (select true from slotwise.deferred_item i where i.job_id = seen.child for update skip locked)
                or (select true from slotwise.deferred_item i where i.job_id = seen.child) is null
            limit per_parent
        ) edge
        group by edge.child
    loop
        -- A child that has none has finished already.
        select * into item from slotwise.deferred_item d where d.job_id = child.id for update skip locked;
        if not found then
            continue when exists (select from slotwise.deferred_item d where d.job_id = child.id);
        elsif child.doom is not null and coalesce(child.run_if, 'completed') = 'completed' then
            doomed := doomed || child.id;
            dooms := dooms || child.doom;
        elsif item.parents_left > child.parents then
            update slotwise.deferred_item d set parents_left = d.parents_left - child.parents where d.job_id = child.id;
        elsif child.run_if is not null then
            waiters := waiters || child.id;
        else
            delete from slotwise.deferred_item d where d.job_id = child.id;
            item.parents_left := 0;
            item.ready_at := greatest(item.ready_at, clock_timestamp());
            unblocked := unblocked || item;
        end if;
        told := told || child.edges;
    end loop;
    update slotwise.dependency d set settled = true where d.ctid = any (told);
    edges := cardinality(told);

    if unblocked <> '{}' then
        perform slotwise._admit(unblocked);
    end if;
    cancelled := slotwise._cancel_doomed(doomed, dooms);
    if waiters <> '{}' then
        cancelled := cancelled || slotwise._judge_waiters(waiters);
    end if;
end $$;

-- One pass, which also follows cancellations down their chains. Rounds wait for it, so a parent gets only one step of
-- it. Those that it did not reach come first among the parents `left_over`. `divisor` is as for `_run_sweep`.
create or replace function slotwise._settle_dependencies(
    parents bigint[], divisor int = 1, out changed boolean, out left_over bigint[]
)
language plpgsql security definer as $$
declare
    started constant timestamptz := clock_timestamp();
    budget constant slotwise._sweep_budget := (select b from slotwise._sweep_budget b);
    step_rows constant int := greatest(budget.step_rows / divisor, 2);
    pending bigint[] := parents[: budget.pass_rows];
    held_up bigint[] := '{}';
    with_more bigint[] := '{}';
    page bigint[];
    step record;
    rows bigint := 0;
begin
    changed := false;
    while pending <> '{}' loop
        page := slotwise._unsettled_parents(pending[: step_rows]);
        -- Each parent gets its share of the step, so that one with very many children delays no other.
        select * into step from slotwise._settle_children(page, step_rows / greatest(cardinality(page), 1));
        rows := rows + greatest(step.edges, least(cardinality(pending), step_rows));
        pending := pending[step_rows + 1 :];
        if step.edges = 0 then
            held_up := held_up || page;
        else
            with_more := with_more || slotwise._unsettled_parents(page);
            if step.cancelled <> '{}' then
                pending := pending || slotwise._unsettled_parents(step.cancelled);
            end if;
            changed := true;
        end if;
        exit when divisor > 1 or slotwise._budget_is_spent(rows, 0, started);
    end loop;
    left_over := parents[budget.pass_rows + 1 :] || pending || with_more || held_up;
    -- To find that some parents have nothing to tell is progress too, and the rest are then due at once.
    changed := changed or cardinality(left_over) > cardinality(held_up) and cardinality(left_over) < cardinality(parents);
end $$;

-- Finished jobs with dependants that do not know it yet: of these, or of all if null.
create or replace function slotwise._unsettled_parents(parents bigint[]) returns bigint[]
language plpgsql stable security definer as $$
begin
    return array(
        select distinct id
        from unnest(coalesce(parents, array(select distinct d.parent from slotwise.dependency d where not d.settled))) id
        where (select slotwise._final_state(id) from slotwise.dependency d where d.parent = id and not d.settled limit 1) is not null);
end $$;
