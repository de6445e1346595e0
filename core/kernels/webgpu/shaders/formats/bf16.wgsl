fn widen(piece: Piece, run: u32) -> Run {
    let words = select(piece.xxyy, piece.zzww, run == 1u);
    return bitcast<vec4<f32>>((words << vec4(16u, 0u, 16u, 0u)) & vec4(0xffff0000u));
}

