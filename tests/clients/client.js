// A Node client for tests/server/test_clients.py, which says what each of these clients does.
/* eslint-env node */
const fs = require("fs");
const grpc = require("@grpc/grpc-js");

const [addresses, ...files] = process.argv.slice(2);
const [config, request, expected] = files.map((path) => fs.readFileSync(path));
const client = new grpc.Client(`ipv4:${addresses}`, grpc.credentials.createInsecure(), {
  "grpc.service_config": config.toString(),
  "grpc.enable_http_proxy": 0,
});
const same = (bytes) => bytes;

let stop = false;
let answered = 0;
let callers = 24; // With few, a call is seldom in flight when a connection ends.

function call() {
  if (stop) {
    if (--callers > 0) return;
    console.log(answered);
    process.exit(0);
  }
  const options = { deadline: Date.now() + 30000 };
  client.makeUnaryRequest("/adrank.v1.AdService/Rank", same, same, request, options, (error, reply) => {
    if (error || !reply.equals(expected)) throw error || new Error(`reply ${reply}`);
    ++answered;
    setTimeout(call, 1);
  });
}

for (let i = 0; i < callers; ++i) call();
process.stdin.on("end", () => (stop = true)).resume();
