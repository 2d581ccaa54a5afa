# The files that an HTML report carries within it.
headroom_embed(render tools/render/embedded_assets.h AssetFile EmbeddedAssets
               tools/render/assets/report.* tools/render/assets/vendor/uplot/*)
