// Takes one order through the orders workflow at WKFLOW_URL, and shows each state.
// Start a runner first, with: wkflow-runner serve
import { Client } from "wkflow";

const orders = new Client("orders");
const id = `typescript-${crypto.randomUUID().slice(0, 8)}`;

const started = await orders.start(id, "item=lamp;cooloff_ms=200");
console.log(`${id}: ${started.state}`);

const waiting = await orders.wait(id, { event: "approved" });
console.log(`${id}: ${waiting.state} for ${waiting.waitingFor}`);

await orders.sendEvent(id, "approved");
const output = await orders.result(id);
console.log(`${id}: completed with ${new TextDecoder().decode(output)}`);
