// Benchmarks on a native adapter.
import { testCoreTimes, testOperatorTimes } from "../api/benchmarks-checks.js";
import { useServer } from "../api/harness.js";

const server = useServer();

testCoreTimes(server, "webgpu");
testOperatorTimes(server, "webgpu");
