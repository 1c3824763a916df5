#version 330
uniform sampler2D picture;
uniform vec4 part;  // The middle and the half size of what it shows of its picture.
uniform vec3 tint;
uniform float depth, roundness;
in vec2 on_card;
out vec4 colour;

void main() {
    if (roundness * length(on_card) > 1.0) discard;
    vec2 mirrored = 1.0 - abs(mod(part.xy + on_card * part.zw, 2.0) - 1.0);
    colour = vec4(texture(picture, mirrored).rgb * tint, depth);
}
