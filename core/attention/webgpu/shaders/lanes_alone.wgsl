// Without subgroups, threads meet only in workgroup memory.

struct Workgroup {
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) count: vec3<u32>,
}

fn lanes_in_reach(workgroup: Workgroup) -> u32 {
    return 1u;
}

fn from_lane(value: vec4<f32>, distance: u32) -> vec4<f32> {
    return value;
}

