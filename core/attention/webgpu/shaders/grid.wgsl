// Opens every shader: where a workgroup is in its grid, and where its cell is in each binding (see grid.h).
// Addresses and strides are in bytes.

struct View {
    strides: vec4<u32>,
    start: u32,
    row: u32,
    plane: u32,
}

struct Grid {
    origin: vec4<u32>, // of this pass, in the whole grid
    cells: vec4<u32>,
    arguments: vec4<u32>,
    blocks: u32,
    @align(16) views: array<View, 8>, // of bindings 1 and up
}

@group(0) @binding(0) var<uniform> grid: Grid;

struct Place {
    cell: vec4<u32>, // from the origin
    block: u32,
    idle: bool, // left over from folding the workgroups into two dimensions
}

fn locate(group: vec3<u32>, groups: vec3<u32>) -> Place {
    let index = group.y * groups.x + group.x;
    let x = index / grid.blocks;
    let y = x / grid.cells.x;
    let z = y / grid.cells.y;
    let w = z / grid.cells.z;
    return Place(vec4(x, y, z, w) % grid.cells, index % grid.blocks, w >= grid.cells.w);
}

fn cell_start(view: u32, place: Place) -> u32 {
    let offsets = grid.views[view].strides * place.cell;
    return grid.views[view].start + offsets.x + offsets.y + offsets.z + offsets.w;
}

fn row_starts(view: u32, place: Place, rows: vec4<u32>, planes: vec4<u32>) -> vec4<u32> {
    return cell_start(view, place) + rows * grid.views[view].row + planes * grid.views[view].plane;
}

const ZERO_TO_THREE = vec4(0u, 1u, 2u, 3u);

// Stands for minus infinity, which WGSL cannot spell. It is half the lowest f32, which leaves room to subtract.
const MASKED = vec4(-1.7e38f);

