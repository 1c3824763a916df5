uniform mat4 skinning[45];
uniform vec3 eye;
uniform vec4 lens;  // The focal length, the shift, and 1 or -1 for the way that the camera looks along z.
uniform float sleeve, bagginess;
in vec3 position, normal;
in ivec4 bones;
in vec4 weights, marks;
out vec3 rest, rest_normal, world_normal, to_eye;
out vec4 mark;
out float depth;

void main() {
    mat4 moved = skinning[bones.x] * weights.x + skinning[bones.y] * weights.y
        + skinning[bones.z] * weights.z + skinning[bones.w] * weights.w;
    float clothed = step(marks.x, sleeve) * smoothstep(-0.06, 0.0, position.y);
    vec3 world = (moved * vec4(position + normal * bagginess * clothed, 1.0)).xyz;
    rest = position;
    rest_normal = normal;
    world_normal = mat3(moved) * normal;
    mark = marks;
    to_eye = eye - world;
    depth = -to_eye.z * lens.w;
    gl_Position = placed(-to_eye.xy * lens.x + lens.yz * depth, depth);
}
