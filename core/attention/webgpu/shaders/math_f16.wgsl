// Products in f16. Short runs of them are summed in f16 too, and then join a total in f32.
alias Real = f16;

fn begin_sum(total: Matrix) -> mat4x4<Real> {
    return mat4x4<Real>();
}

fn end_sum(total: Matrix, sum: mat4x4<Real>) -> Matrix {
    return total + Matrix(vec4<f32>(sum[0]), vec4<f32>(sum[1]), vec4<f32>(sum[2]), vec4<f32>(sum[3]));
}

