// A node service with one hot function. It waits at a gate, like the workloads in C.
function hotScript(rows) {
  let sum = 0;
  for (let i = 0; i < 200000; i++) sum = (sum * 31 + i) | 0;
  return sum + JSON.parse(JSON.stringify(rows)).length;
}

const rows = Array.from({ length: 200 }, (_, id) => ({ id, name: `row ${id}` }));
for (let i = 0; i < 200; i++) hotScript(rows);
console.log("ready");
process.stdin.once("data", () => {
  for (;;) hotScript(rows);
});
