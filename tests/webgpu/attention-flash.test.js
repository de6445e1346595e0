// POST /attention on a native adapter. Each kernel has a file, so that their shaders compile side by side.
import { testOperators } from "../api/attention-checks.js";
import { useServer } from "../api/harness.js";

testOperators(useServer(), { backend: "webgpu", kernel: "flash" });
