#version 330
uniform sampler2D portrait, cloth;
uniform vec4 portrait_area;  // Left, top, width and height, in metres from the middle of the shoulders.
uniform vec3 skin, palm, hair, tint, shirt, trousers;
uniform vec4 glove;  // Its colour, and whether it is worn.
uniform vec3 neckline;  // Its width and depth, and how far down the trousers go.
uniform vec2 pattern;  // How fine and how strong.
uniform vec3 key, key_colour, fill, fill_colour, ambient;
uniform float sleeve, watch, gloss, mottling, seed;
uniform bool headless, arms_only;
in vec3 rest, rest_normal, world_normal, to_eye;
in vec4 mark;
in float depth;
out vec4 colour;  // Its alpha is the depth, negated on a hand.

float noise(vec3 p) {
    vec3 waves = sin(p * 2.1 + seed + 2.0 * sin(p.yzx * 1.3 + p.zxy * 0.9));
    return 0.33 * (waves.x + waves.y + waves.z);
}

void main() {
    vec4 photo = texture(portrait, (rest.xy - portrait_area.xy) / portrait_area.zw);
    bool on_head = rest.y < -0.075 && mark.x < 0.1;
    if ((on_head && headless) || (arms_only && mark.x < 0.3)) discard;
    vec3 n = normalize(world_normal);
    float blotch = noise(rest * 55.0) + 0.6 * noise(rest * 170.0);
    vec3 albedo = mix(skin, palm, mark.y) * (1.0 + mottling * blotch * vec3(0.7, 1.0, 1.0));
    albedo *= 1.0 - mark.z * mottling * vec3(1.5, 2.6, 2.6);
    albedo = mix(albedo, palm * vec3(1.08, 1.02, 1.08), 0.7 * mark.w);
    float bare = 1.0;
    bool at_neck = rest.y < -0.055 + step(0.0, rest.z) * neckline.y * max(0.0, 1.0 - pow(abs(rest.x) / neckline.x, 1.6));
    bool sleeveless = sleeve < 0.2 && abs(rest.x) > 0.13 && rest.y < 0.12;
    if (mark.x <= sleeve && !at_neck && !sleeveless && (rest.y < neckline.z || mark.x > 0.1)) {
        vec3 woven = texture(cloth, rest.xy * pattern.x + rest.z).rgb;
        albedo = rest.y > 0.43 && mark.x < 0.1 ? trousers : mix(shirt, woven, pattern.y);
        n = normalize(n + 0.45 * noise(rest * vec3(38, 16, 30)) + 0.3 * noise(rest.yzx * 24.0) * vec3(1, -1, 0));
        bare = 0.0;
    } else if (mark.x > 1.93 && glove.a > 0.5) {
        albedo = glove.rgb * (1.0 + 0.08 * blotch);
    } else if (abs(mark.x - 1.88) < watch && rest.x > 0.0) {
        albedo = trousers * 0.6;
    } else if (on_head) {
        float front = smoothstep(0.0, 0.35, rest_normal.z) * photo.a;
        albedo = mix(rest.y < -0.2 || rest.z < -0.02 ? hair * (1.0 + 0.2 * blotch) : skin, photo.rgb * tint, front);
    }
    vec3 e = normalize(to_eye);
    // Light spreads under the skin, red the furthest.
    vec3 wrap = vec3(0.1) + bare * vec3(0.3, 0.12, 0.08);
    vec3 light = ambient * (0.8 - 0.25 * n.y + 0.2 * dot(n, e))
        + key_colour * max((dot(n, key) + wrap) / (1.0 + wrap), 0.0)
        + fill_colour * max((dot(n, fill) + wrap) / (1.0 + wrap), 0.0);
    float shine = bare * gloss * pow(max(dot(n, normalize(key + e)), 0.0), 14.0) * (1.0 + 0.4 * blotch);
    colour = vec4(albedo * pow(light, vec3(0.55)) + shine * key_colour, mark.x > 2.2 ? -depth : depth);
}
