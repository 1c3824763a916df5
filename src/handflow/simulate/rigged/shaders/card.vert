uniform mat3 placing;  // From the card's corners, at -1 and 1, to picture heights.
uniform float depth;
in vec2 corner;
out vec2 on_card;

void main() {
    on_card = corner;
    gl_Position = placed((placing * vec3(corner, 1.0)).xy * depth, depth);
}
