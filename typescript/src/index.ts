export type { CallOptions, ClientOptions, EventOptions, WaitOptions } from "./client.js";
export { Client } from "./client.js";
export type { WorkflowErrorKind } from "./errors.js";
export { WaitTimeoutError, WorkflowError, WorkflowFailedError } from "./errors.js";
export type { HttpOptions } from "./http.js";
export type { State, Status } from "./status.js";
export type { Answer, Call, CallErrorKind, Transport } from "./transport.js";
export { CallError } from "./transport.js";
