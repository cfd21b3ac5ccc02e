import type pg from "pg";

/** The protocol's calls lock a row and then read what committed before, whatever isolation the role prefers. */
const BEGIN = "begin isolation level read committed";

export type Row = (string | null)[];

export interface Reader {
  row(row: Row): void;
  committed(): void;
  /** The connection is left in a failed transaction. */
  failed(error: Error): void;
}

/**
 * A statement with its `begin` and its `commit`, sent in one write. So a blocked event loop holds no lock, and a pooler
 * needs no state. Every value stays text, whatever parsers the application has given `pg`.
 */
export class Transaction implements pg.Submittable {
  readonly #text: string;
  readonly #values: (string | null)[];
  readonly #reader: Reader;

  constructor(text: string, values: unknown[], reader: Reader) {
    this.#text = text;
    this.#values = values.map(toText);
    this.#reader = reader;
  }

  submit(connection: pg.Connection): void {
    const send = (text: string, values: (string | null)[] = []) => {
      connection.parse({ name: "", text, types: [] }, true);
      connection.bind({ values }, true);
      connection.execute({}, true);
    };
    connection.stream.cork();
    send(BEGIN);
    send(this.#text, this.#values);
    send("commit");
    connection.sync();
    connection.stream.uncork();
  }

  handleDataRow({ fields }: { fields: Row }): void {
    this.#reader.row(fields);
  }

  handleCommandComplete(): void {
    // Each of the three has one, and only the end of all counts.
  }

  handleReadyForQuery(): void {
    this.#reader.committed();
  }

  handleError(error: Error): void {
    this.#reader.failed(error);
  }
}

function toText(value: unknown): string | null {
  if (value === null || value === undefined) return null;
  return Array.isArray(value) ? `{${value.map(toElement)}}` : String(value);
}

function toElement(value: unknown): string {
  return value === null || value === undefined ? "NULL" : `"${String(value).replace(/["\\]/g, "\\$&")}"`;
}
