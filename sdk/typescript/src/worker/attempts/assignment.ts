const OVERHEAD_BYTES = 256;

/** A row of `receive`. JSON stays text until a handler wants it. */
export interface Assignment {
  id: string;
  jobId: string;
  attempt: number;
  attemptsLeft: number;
  queue: string;
  kind: string;
  payload: string;
  metadata: string | null;
  deadline: Date | undefined;
  devices: string | null;
  shares: string | null;
  member: number | undefined;
  peers: string | null;
  batch: string | undefined;
  afterBatch: string | undefined;
  /** Roughly the memory that it takes. */
  bytes: number;
  /** By `performance.now()`. */
  arrivedAt: number;
}

type Nullable = string | null;

export type AssignmentRow = [
  id: string,
  jobId: string,
  attempt: string,
  attemptsLeft: string,
  queue: string,
  kind: string,
  payload: Nullable,
  metadata: Nullable,
  secondsLeft: Nullable,
  devices: Nullable,
  member: Nullable,
  peers: Nullable,
  batch: Nullable,
  afterBatch: Nullable,
  shares: Nullable,
];

export function bytesOf(row: AssignmentRow): number {
  return OVERHEAD_BYTES + (row[6]?.length ?? 0) + (row[7]?.length ?? 0) + (row[11]?.length ?? 0);
}

export function assignmentOf(row: AssignmentRow): Assignment {
  const [id, jobId, attempt, attemptsLeft, queue, kind, payload, metadata, secondsLeft, devices, member, peers] = row;
  return {
    id,
    jobId,
    attempt: Number(attempt),
    attemptsLeft: Number(attemptsLeft),
    queue,
    kind,
    payload: payload ?? "null",
    metadata,
    deadline: secondsLeft === null ? undefined : new Date(Date.now() + Number(secondsLeft) * 1000),
    devices,
    shares: row[14],
    member: member === null ? undefined : Number(member),
    peers,
    batch: row[12] ?? undefined,
    afterBatch: row[13] ?? undefined,
    bytes: bytesOf(row),
    arrivedAt: performance.now(),
  };
}
