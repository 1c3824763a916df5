#version 330
// From picture heights to the viewport. A camera's shake and the zoom window are both in it.
uniform mat3 view;

vec4 placed(vec2 picture_times_depth, float depth) {
    return vec4((view * vec3(picture_times_depth, depth)).xy, depth * 1.002 - 0.08, depth);
}
