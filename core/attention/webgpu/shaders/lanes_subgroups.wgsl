// Takes a subgroup to be threads of neighbouring indices. WebGPU does not promise that, so outputs are verified.

struct Workgroup {
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) count: vec3<u32>,
    @builtin(subgroup_size) subgroup_size: u32,
}

fn lanes_in_reach(workgroup: Workgroup) -> u32 {
    return min(workgroup.subgroup_size, LANES);
}

fn from_lane(value: vec4<f32>, distance: u32) -> vec4<f32> {
    return subgroupShuffleXor(value, distance);
}

