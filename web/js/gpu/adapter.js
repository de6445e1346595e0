// This browser's GPU, described as the server's planner needs it.

/** @type {GPUFeatureName[]} */
const WANTED_FEATURES = ["timestamp-query", "subgroups", "shader-f16"];

/** Why there is no adapter, and what to do about it. */
function absence() {
  if (!isSecureContext) {
    const port = location.port || "80";
    return (
      "Browsers offer WebGPU only over HTTPS or on localhost. Put the server behind an HTTPS proxy, or " +
      `forward it with ssh -L 8080:localhost:${port} ${location.hostname} and open localhost:8080.`
    );
  }
  if (!navigator.gpu) return "This browser has no WebGPU. A recent Chrome, Edge, Firefox or Safari has.";
  return (
    "This browser found no WebGPU adapter. Turn on hardware acceleration in its settings; " +
    "on Linux, Chrome may need starting with --enable-unsafe-webgpu."
  );
}

/** Throws an error that says how to get an adapter when there is none. */
export async function findAdapter() {
  const adapter = await navigator.gpu?.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter) throw new Error(absence());
  return adapter;
}

/** @param {GPUAdapter} adapter */
export function describeAdapter({ info, limits, features }) {
  // Browsers withhold some of these, against fingerprinting.
  const name =
    info.description || [info.vendor, info.architecture].filter(Boolean).join(" ") || "Unnamed GPU";
  return {
    name: name.slice(0, 100),
    software: Boolean(info.isFallbackAdapter) || /swiftshader|llvmpipe|basic render/i.test(name),
    subgroups: features.has("subgroups"),
    f16: features.has("shader-f16"),
    max_buffer_bytes: limits.maxBufferSize,
    max_binding_bytes: limits.maxStorageBufferBindingSize,
    max_workgroup_bytes: limits.maxComputeWorkgroupStorageSize,
    max_invocations: limits.maxComputeInvocationsPerWorkgroup,
    max_groups: limits.maxComputeWorkgroupsPerDimension,
  };
}

/**
 * A device with the limits and features that describeAdapter promised. An adapter gives only one.
 * @param {GPUAdapter} adapter
 */
export function openDevice(adapter) {
  const { limits, features } = adapter;
  return adapter.requestDevice({
    requiredFeatures: WANTED_FEATURES.filter((name) => features.has(name)),
    requiredLimits: {
      maxBufferSize: limits.maxBufferSize,
      maxStorageBufferBindingSize: limits.maxStorageBufferBindingSize,
      maxComputeWorkgroupStorageSize: limits.maxComputeWorkgroupStorageSize,
      maxComputeInvocationsPerWorkgroup: limits.maxComputeInvocationsPerWorkgroup,
      maxComputeWorkgroupsPerDimension: limits.maxComputeWorkgroupsPerDimension,
    },
  });
}
