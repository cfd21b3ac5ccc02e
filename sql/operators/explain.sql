-- Why a job waits. Reasons about workers are the planner's verdicts, and are not judged again here.

create or replace function slotwise.explain(job_id bigint, out reason text, out detail text, out shortfall jsonb)
language plpgsql stable security definer as $$
#variable_conflict use_variable
declare
    job record;
    parents bigint[];
begin
    perform slotwise._check_job_exists(job_id);
    select j.state, j.run_at, j.attempt, j.worker, j.error, j.finished_at, j.queue, j.depends_on
    into job from slotwise.jobs j where j.id = job_id;
    reason := job.state;

    case job.state
    when 'running' then
        detail := format('attempt %s runs on %s', job.attempt, job.worker);
    when 'scheduled' then
        detail := format('attempt %s is due at %s', job.attempt + 1, date_trunc('second', job.run_at))
            || coalesce('; the last error was ' || slotwise._quoted(job.error), '');
    when 'blocked' then
        parents := array(
            select distinct id from unnest(job.depends_on) id
            where slotwise._final_state(id) is distinct from 'completed' order by id);
        reason := 'depends_on';
        detail := case cardinality(parents)
            when 0 then 'the jobs it depends on have completed, and the next round will queue it'
            when 1 then format('waits for job %s', parents[1])
            else format('waits for %s jobs, first %s', cardinality(parents), array_to_string(parents[1:5], ', '))
        end;
        shortfall := jsonb_build_object('jobs', cardinality(parents));
    when 'queued' then
        select r.reason, r.detail, r.shortfall into reason, detail, shortfall
        from slotwise._waiting_reason r where r.job_id = job_id;
    else
        detail := format('%s at %s', job.state, date_trunc('second', job.finished_at))
            || coalesce(': ' || slotwise._quoted(job.error), '');
    end case;
end $$;

comment on function slotwise.explain is
    'Why a job waits: a reason, a sentence, and what is lacking as numbers. Gives the state of a job that does not wait.';
