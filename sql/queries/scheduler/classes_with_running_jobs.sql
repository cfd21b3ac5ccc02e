select class, first_job from slotwise._classes_with_running_jobs($1)
