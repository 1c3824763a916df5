#version 330
uniform sampler2D portrait;
uniform vec4 portrait_area;
uniform vec3 tint;
in vec3 rest;
in float depth;
out vec4 colour;

void main() {
    vec4 photo = texture(portrait, (rest.xy - portrait_area.xy) / portrait_area.zw);
    if (photo.a < 0.5) discard;
    colour = vec4(photo.rgb * tint, depth);
}
