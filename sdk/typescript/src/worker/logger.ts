export const LOG_LEVELS = ["off", "error", "warn", "info", "debug", "trace"] as const;
export const LOG_FORMATS = ["text", "json"] as const;

export type Level = "error" | "warn" | "info" | "debug";
export type Fields = Record<string, unknown>;

/** Takes the worker's own messages, as `console` can. */
export type Logger = Record<Level, (message: string, fields?: Fields) => void>;

export function loggerOf(write: (level: Level, message: string, fields?: Fields) => void): Logger {
  const at = (level: Level) => (message: string, fields?: Fields) => write(level, message, fields);
  return { error: at("error"), warn: at("warn"), info: at("info"), debug: at("debug") };
}

export function standardErrorLogger(
  lowest: (typeof LOG_LEVELS)[number] = "info",
  format: (typeof LOG_FORMATS)[number] = "text",
): Logger {
  return loggerOf((level, message, fields = {}) => {
    if (LOG_LEVELS.indexOf(level) > LOG_LEVELS.indexOf(lowest)) return;
    const head = { timestamp: new Date().toISOString(), level: level.toUpperCase(), message };
    const pairs = Object.entries(fields).map(([key, value]) => `${key}=${JSON.stringify(value)}`);
    const line =
      format === "json" ? JSON.stringify({ ...head, ...fields }) : [...Object.values(head), ...pairs].join(" ");
    process.stderr.write(`${line}\n`);
  });
}
