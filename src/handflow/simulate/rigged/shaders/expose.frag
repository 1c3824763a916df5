#version 330
// Adds one instant to a frame, with shadows and occlusion worked out from its depths.
uniform sampler2D instant;
uniform vec2 metre;  // Its size in the viewport, at a depth of one metre.
uniform vec3 key;  // Towards the light, with z towards the camera.
uniform float share, shadow, occlusion;
in vec2 place;
out vec4 colour;  // Its alpha is how much of the pixel is hand.

float depth_at(vec2 offset) {
    ivec2 size = textureSize(instant, 0);
    return abs(texelFetch(instant, clamp(ivec2((place + offset) * vec2(size)), ivec2(0), size - 1), 0).a);
}

void main() {
    float here = depth_at(vec2(0)), shaded = 0.0, hidden = 0.0;
    vec2 scale = metre / here;
    for (int i = 0; i < 6; i++) {
        float along = 0.018 * pow(2.3, float(i));
        float gap = here - key.z * along - depth_at(key.xy * along * scale);
        shaded += smoothstep(0.002, 0.012, gap) * step(gap, along * 1.2 + 0.03);
        vec2 ring = vec2(cos(float(i) * 0.52), sin(float(i) * 0.52)) * (0.005 + 0.002 * float(i)) * scale;
        float first = here - depth_at(ring), second = here - depth_at(-ring);
        hidden += smoothstep(0.0, 0.02, clamp(first, -0.012, 0.03) + clamp(second, -0.012, 0.03)) * step(max(first, second), 0.1);
    }
    vec4 seen = texture(instant, place);
    float dark = min(0.8, shadow * min(shaded, 2.0) * 0.5 + occlusion * hidden / 6.0);
    float on_hand = float(texelFetch(instant, ivec2(place * vec2(textureSize(instant, 0))), 0).a < 0.0);
    colour = vec4(min(seen.rgb * (1.0 - dark * vec3(0.88, 1.0, 1.0)), 1.3), on_hand) * share;
}
