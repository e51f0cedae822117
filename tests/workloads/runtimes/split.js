// Spends three quarters of its time in `heavy`, under `viaHeavy`, and the rest in `light`, under
// `viaLight`. Usage: split.js CPU_SECONDS [worker]
const { Worker, isMainThread, workerData } = require("worker_threads");

function heavy(rounds, sum) {
    for (let i = 0; i < rounds; i++) sum = (sum * 31 + i) % 1000003;
    return sum;
}

function light(rounds, sum) {
    for (let i = 0; i < rounds; i++) sum = (sum * 31 + i) % 1000003;
    return sum;
}

function viaHeavy(rounds, sum) {
    return heavy(3 * rounds, sum) + 1;
}

function viaLight(rounds, sum) {
    return light(rounds, sum) + 1;
}

function drive(seconds) {
    let sum = 1;
    for (const start = process.cpuUsage(); process.cpuUsage(start).user < seconds * 1e6; )
        for (let i = 0; i < 20; i++) {
            // Turns of one length can fall in step with the sampling period.
            const rounds = 10000 + (sum % 10000);
            sum = viaLight(rounds, viaHeavy(rounds, sum));
        }
    return sum;
}

if (isMainThread && process.argv[3] === "worker") {
    new Worker(__filename, { workerData: process.argv[2] });
} else {
    require("fs").writeSync(1, "ready\n");
    drive(Number(workerData ?? process.argv[2]));
}
