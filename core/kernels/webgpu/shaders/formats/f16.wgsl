fn widen(piece: Piece, run: u32) -> Run {
    let words = select(piece.xy, piece.zw, run == 1u);
    return vec4(unpack2x16float(words.x), unpack2x16float(words.y));
}

