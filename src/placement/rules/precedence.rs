//! Keeps a job's place in line while its reservation fills.
//!
//! When later jobs of its queue or tenant are placed, they use up that one's turns. Others would then come ahead of the
//! waiting job and take its room. So such a job is noted, and goes first at its priority until it starts.

use std::cmp::Reverse;

use crate::{
    ids::{ClassId, JobId},
    placement::{
        backlog::{Backlog, Class, ClassKey},
        draft::Draft,
    },
};

/// The noted job of each class.
pub type Precedence = Draft<ClassId, JobId>;

impl Precedence {
    /// Notes the first job of `holder`, which has a reservation, if placing a job of `placed` would cost it its turn.
    pub fn protect(&mut self, holder: &Class, placed: &Class, backlog: &Backlog) {
        let is_contended = |group| backlog.order.waiting(group) > 1;
        let (own, other) = (holder.path, placed.path);
        if (own.queue == other.queue && is_contended(own.priority))
            || (own.tenant == other.tenant && is_contended(own.queue))
        {
            self.set(holder.id, holder.first_id());
        }
    }

    /// The classes whose first jobs are noted, the one to take first at the end.
    pub fn classes(&self, backlog: &Backlog) -> Vec<ClassKey> {
        let noted = self.values().iter();
        let mut classes: Vec<_> = noted.filter_map(|(&class, &job)| waiting_class(class, job, backlog)).collect();
        classes.sort_by_key(|&class| (backlog[class].terms.priority, Reverse(backlog[class].first_id())));
        classes
    }

    /// Forgets the jobs that are no longer the first of their classes.
    pub fn tidy(&mut self, backlog: &Backlog) {
        self.retain(|&class, &job| waiting_class(class, job, backlog).is_some());
    }
}

/// The class, if the job is its first or may turn out to be once it is read.
fn waiting_class(class: ClassId, job: JobId, backlog: &Backlog) -> Option<ClassKey> {
    backlog.find(class).filter(|&key| match backlog[key].head() {
        Some(head) => head.job == job,
        None => backlog[key].first_id().is_some_and(|lowest| lowest <= job),
    })
}
