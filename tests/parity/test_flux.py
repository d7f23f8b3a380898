import torch

from posenc import AxialRotary, Rotary


def test_axial_rotary_is_the_rotation_of_flux_and_pair_axes_is_not():
    # Here, so that only the worker which runs this test pays for the import.
    from diffusers.models.embeddings import apply_rotary_emb
    from diffusers.models.transformers.transformer_flux import FluxPosEmbed

    torch.manual_seed(0)
    text = torch.zeros(3, 3)
    image = torch.cartesian_prod(torch.ones(1), torch.arange(64.0)[::9], torch.arange(5.0) / 2)
    ids = torch.cat((text, image))  # (T, 3)
    x = torch.randn(2, len(ids), 3, 128)
    flux = apply_rotary_emb(x, FluxPosEmbed(10000, [16, 56, 56])(ids), sequence_dim=1)
    torch.testing.assert_close(AxialRotary((16, 56, 56))(x, ids.T), flux)
    shared_spectrum = Rotary(128, pair_axes=[0] * 8 + [1] * 28 + [2] * 28)
    assert (shared_spectrum(x, ids.T) - flux).abs().max() > 1
