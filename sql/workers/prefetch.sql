-- Extra slots, in which jobs wait on a worker for one of its own, and the rule that says how many a worker should have.

create or replace function slotwise.set_prefetch(worker uuid, slots int) returns void
language plpgsql security definer as $$
#variable_conflict use_variable
begin
    if slots is null then
        perform slotwise._refuse('slots', 'must not be null; give 0 for no extra slots');
    end if;
    perform slotwise._check_at_least('slots', slots, 0);
    update slotwise.worker w set prefetch = slots, prefetch_set_at = clock_timestamp()
    where w.id = worker and w.ended_at is null and w.prefetch <> slots;
    if found then
        perform slotwise._publish('worker', subject => worker);
    elsif not exists (select from slotwise.worker w where w.id = worker and w.ended_at is null) then
        perform slotwise._refuse_ended_life(worker);
    end if;
end $$;

comment on function slotwise.set_prefetch is
    'Gives a live worker so many extra slots, for jobs to wait in. What it already holds stays with it.';

-- A worker with short jobs gets as many extra slots as it finishes jobs in the `horizon`. More slots let it finish more,
-- so they grow until the worker or the database is the limit. Each change outdates a plan, so small ones are not made.
create or replace function slotwise.adjust_prefetch(
    worker uuid, period interval, finished int, busy interval, longest_wait interval = '0',
    out slots int, out hand_back boolean, out next_in interval
)
language plpgsql security definer as $$
#variable_conflict use_variable
declare
    horizon constant interval := '100 milliseconds';
    most constant int := 5000;
    self record;
    is_slow boolean;
begin
    longest_wait := coalesce(longest_wait, '0');
    if (period > '0' and finished >= 0 and busy >= '0' and longest_wait >= '0') is not true then
        perform slotwise._check_interval('period', period, false), slotwise._check_at_least('finished', finished, 0),
            slotwise._check_interval('busy', busy, true), slotwise._check_interval('longest_wait', longest_wait, true);
        perform slotwise._refuse('period,', 'finished and busy must not be null');
    end if;
    select w.prefetch, w.prefetch_set_at into self from slotwise.worker w where w.id = worker and w.ended_at is null;
    if not found then
        perform slotwise._refuse_ended_life(worker);
    end if;

    hand_back := longest_wait >= 5 * horizon;
    is_slow := hand_back or busy > finished * horizon or finished = 0 and longest_wait >= horizon;
    -- A few jobs in a short period are no sign of a high rate.
    period := case when finished < 10 then greatest(period, horizon) else period end;
    slots := case when is_slow then 0
        else least(round(finished * slotwise._seconds(horizon) / slotwise._seconds(period)), most) end;
    if slots <> self.prefetch and (
        is_slow
        or slots > least(1.5 * self.prefetch, most - 1) and slots > self.prefetch
        -- A lull is no reason to hurry, since only a job that waits loses by an extra slot.
        or slots < self.prefetch / 2.0
            and (longest_wait >= 2 * horizon or self.prefetch_set_at < clock_timestamp() - interval '2 seconds')
    ) then
        perform slotwise.set_prefetch(worker, slots);
    else
        slots := self.prefetch;
    end if;
    next_in := case when slots > self.prefetch then horizon / 4 else horizon end;
end $$;

comment on function slotwise.adjust_prefetch is
    'Sets a worker''s extra slots from its last "period": how many jobs it finished, how long those ran together, and '
    'how long the oldest job in an extra slot has waited. With "hand_back", it is to release the jobs in extra slots. '
    'The next call is due "next_in".';
