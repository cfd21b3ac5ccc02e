import type { Outcome } from "./outcome.js";

/** A quarter of 5,000 held jobs, so that reporting, placing and receiving overlap. */
const LIST_COUNT = 1250;
const LIST_BYTES = 4 << 20;

export interface Report {
  assignment: string;
  outcome: Outcome;
  /** The handler's own transaction may still hold the assignment. */
  mayBeLocked: boolean;
}

/** Reports that can share one call. */
export type ReportList = [Report, ...Report[]];

export function bytesOfReport(report: Report): number {
  return report.outcome.text?.length ?? 0;
}

function canShareCall(one: Report, other: Report): boolean {
  const [a, b] = [one.outcome, other.outcome];
  if (one.mayBeLocked !== other.mayBeLocked) return false;
  return a.type === "snoozed" && b.type === "snoozed" ? a.delay === b.delay : a.type === b.type;
}

/** Reports that wait to be sent. */
export class Outbox {
  #reports: Report[] = [];

  push(report: Report): void {
    this.#reports.push(report);
  }

  /** The oldest report, with as many as can share its call. */
  takeList(): ReportList | undefined {
    const [first, ...later] = this.#reports;
    if (!first) return undefined;
    const list: ReportList = [first];
    let bytes = bytesOfReport(first);
    this.#reports = [];
    for (const report of later) {
      if (list.length < LIST_COUNT && bytes < LIST_BYTES && canShareCall(first, report)) {
        list.push(report);
        bytes += bytesOfReport(report);
      } else {
        this.#reports.push(report);
      }
    }
    return list;
  }
}
