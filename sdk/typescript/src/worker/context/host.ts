import type { Connection } from "../../database/connection.js";
import type { JobId } from "../../database/types.js";
import type { Attempt } from "../attempts/attempt.js";
import type { BatchResult } from "./context.js";

/** What a context needs of its worker, or of the test kit. Values are JSON text, and false means a lost assignment. */
export interface Host {
  readonly name: string;
  readonly shutdown: AbortSignal;
  /** Passes on the stops that have come, without a turn of the event loop. */
  pollStops(): void;
  log(attempt: Attempt, text: string): void;
  setProgress(attempt: Attempt, json: string): void;
  checkpoint(attempt: Attempt, name: string): Promise<string | undefined>;
  saveCheckpoint(attempt: Attempt, name: string, json: string, transaction?: Connection): Promise<boolean>;
  complete(attempt: Attempt, json: string | null, transaction: Connection): Promise<boolean>;
  parentResults(attempt: Attempt): Promise<{ parent: JobId; json: string }[]>;
  /** The next page of a batch, which is empty at its end. */
  batchResults(batch: string, after: JobId | undefined): Promise<BatchResult[]>;
  setLabels(json: string): Promise<void>;
  setReady(attempt: Attempt, ready: boolean, address: string | undefined): Promise<boolean>;
}
