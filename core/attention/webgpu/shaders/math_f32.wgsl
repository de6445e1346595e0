// Products in f32, summed straight into their total.
alias Real = f32;

fn begin_sum(total: Matrix) -> mat4x4<Real> {
    return total;
}

fn end_sum(total: Matrix, sum: mat4x4<Real>) -> Matrix {
    return sum;
}

