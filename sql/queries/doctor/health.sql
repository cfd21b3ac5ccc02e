-- The rules over the catalog are run apart, in this release's wording.
select problem, detail from slotwise.health where problem not in ('old_snapshot', 'locked_table') order by problem, detail
