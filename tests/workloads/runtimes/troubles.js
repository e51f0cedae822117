// What holds up Node programs. Usage: troubles.js MODE CPU_SECONDS
const start = process.cpuUsage();
const hasTime = () => process.cpuUsage(start).user < process.argv[3] * 1e6;

// What survives a few collections is copied by each.
function litter() {
    const kept = new Array(50000);
    while (hasTime())
        for (let i = 0; i < kept.length; i++) kept[i] = { i, next: [i] };
}

function handler(turns) {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200);
    if (turns) setImmediate(handler, turns - 1);
}

function runTool(turns) {
    require("child_process").execFileSync("sleep", ["0.2"]);
    if (turns) setImmediate(runTool, turns - 1);
}

function buildReport() {
    let sum = 0;
    for (let i = 0; i < 3e7; i++) sum = (sum * 31 + i) % 1000003;
    if (hasTime()) setImmediate(buildReport, sum);
}

function search() {
    // An expression is interpreted at first, so it is given short texts until it is compiled.
    for (let turn = 0; hasTime(); turn++) /^(a+)+b/.test("a".repeat(turn < 100 ? 2 : 20));
}

// Each closure is young, and dead or moved by the time that its sample is read.
function makeClosures() {
    let sum = 0;
    while (hasTime()) {
        for (let turn = 0; turn < 200; turn++) {
            const often = (n) => { while (n--) sum = [sum + n, turn][0] % 1009; };
            const seldom = (n) => { while (n--) sum = [sum + n, turn][0] % 1009; };
            often(1500);
            seldom(500);
        }
    }
}

const modes = {
    garbage: litter,
    blocked: () => setImmediate(handler, process.argv[3] * 5),
    synchronous: () => setImmediate(runTool, process.argv[3] * 5),
    computing: () => setImmediate(buildReport),
    regexp: search,
    closures: makeClosures,
};
if (["blocked", "synchronous"].includes(process.argv[2])) require("fs").writeSync(1, "ready\n");
modes[process.argv[2]]();
